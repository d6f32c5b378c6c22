! The Fortran module: sections of every kind, the order of axes, strings and mistakes.
program test_fortran
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env
  use h5sift
  implicit none

  type :: particle
    real(real64) :: x
    real :: v
    integer(int16) :: kind(3)
  end type

  type(h5sift_query) :: query
  integer :: stat, k

  call h5sift_create(query)
  call test_sections()
  call test_members()
  call test_types()
  call test_mistakes()
  call h5sift_destroy(query)
  call h5sift_destroy(query)
  call h5sift_run(query, stat)
  call refused('has been destroyed')
  call check(h5sift_result_count(query) == 0 .and. h5sift_warning_count(query) == 0, 'destroyed')

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine refused(words)
    character(*), intent(in) :: words
    call check(stat == H5SIFT_MISTAKE, 'no mistake: ' // words)
    call check(index(h5sift_message(query), words) > 0, words // ': ' // h5sift_message(query))
  end subroutine

  subroutine run(statements)
    character(*), intent(in) :: statements
    call h5sift_clear_statements(query)
    call h5sift_add_statements(query, statements)
    call h5sift_run(query)
  end subroutine

  subroutine test_sections()
    integer(int64), target :: u(0:6, -2:5, 3)
    integer(int64) :: copy(5, 4, 3), sums(5, 3), spaced(10, 3), tail(2)
    character(12) :: padded = 'u'
    type(h5sift_result) :: described
    u = reshape([(k**2, k=1, size(u))], shape(u))
    call h5sift_bind(query, padded, u(1:5, 5:-2:-2, :))
    call h5sift_describe(query, 'u', 'dimensions', ' x  y level ')
    call h5sift_describe(query, 'u', 'units', 'K')
    u = u + 1 ! The run must see this.
    call run('c = u + 0; s = sum(u) over y; t = sum(u) over 0')
    call h5sift_copy_values(query, 'c', copy)
    call check(all(copy == u(1:5, 5:-2:-2, :)), 'a section')
    call h5sift_copy_values(query, 's', sums)
    call check(all(sums == sum(copy, dim=2)), 'a named axis')
    spaced = 0
    call h5sift_copy_values(query, 's', spaced(::2, :))
    call check(all(spaced(::2, :) == sums) .and. all(spaced(2::2, :) == 0), 'into a section')
    call h5sift_copy_values(query, 's', tail, first=14_int64)
    call check(all(tail == sums(4:5, 3)), 'a stretch')
    described = h5sift_result_named(query, 't')
    call check(all(described%shape == [5, 4]) .and. described%dimensions == 'x y', 'axis 0 is last')
    call check(described%type == 'int64' .and. described%units == 'K', 'type and units')
    described = h5sift_result_at(query, 1)
    call check(described%path == 'c', 'results count from 1')
    described = h5sift_result_at(query, h5sift_result_count(query) + 1)
    call check(.not. described%found, 'no such result')
    call h5sift_bind(query, 'none', u(5:1, 0, 1))
    call run('n = count(none)')
    call h5sift_copy_values(query, 'n', tail(1))
    call check(tail(1) == 0, 'an empty section')
  end subroutine

  ! Compilers differ in whether they pass a component properly, but no sum may be wrong.
  subroutine right_or_refused(expected)
    integer, intent(in) :: expected
    real(real64) :: total
    if (stat /= H5SIFT_OK) then
      call refused('h5sift_bind_pointer')
    else
      call run('total = sum(float64(v))')
      call h5sift_copy_values(query, 'total', total)
      call check(nint(total) == expected, 'a component')
    end if
  end subroutine

  subroutine test_members()
    type(particle), allocatable, target :: p(:)
    type(particle), target :: fixed(7)
    complex, target :: z(7)
    real, target :: cut
    real, pointer :: v(:), im(:)
    integer(int16), pointer :: kinds(:)
    allocate (p(7))
    do k = 1, size(p)
      p(k) = particle(-k, 0.5 * k, int([0, 10 * k, 0], int16))
      z(k) = cmplx(0, k)
    end do
    fixed = p
    call h5sift_bind(query, 'v', p%v, stat=stat)
    call right_or_refused(14)
    call h5sift_bind(query, 'v', fixed%v, stat=stat)
    call right_or_refused(14)
    call h5sift_bind(query, 'v', p(2::2)%v, stat=stat)
    call right_or_refused(6)
    call h5sift_bind(query, 'v', fixed(2:3)%kind(2), stat=stat)
    call right_or_refused(50)
    call h5sift_bind(query, 'v', z(2:)%im, stat=stat)
    call right_or_refused(27)
    v => p%v
    kinds => p%kind(2)
    im => z%im
    call h5sift_bind_pointer(query, 'v', v)
    call h5sift_bind_pointer(query, 'kinds', kinds)
    call h5sift_bind_pointer(query, 'im', im)
    call h5sift_bind(query, 'cut', cut, H5SIFT_REPLICATED)
    cut = 2
    call run('fast = select v, kinds, im where v > cut')
    call h5sift_local_values(query, 'fast/v', v)
    call h5sift_local_values(query, 'fast/kinds', kinds)
    call h5sift_local_values(query, 'fast/im', im)
    call check(all(nint(2 * v) == [5, 6, 7]) .and. all(kinds == [50, 60, 70]), 'members')
    call check(all(nint(im) == [5, 6, 7]), 'imaginary parts')
    cut = 9
    call h5sift_run(query)
    call h5sift_local_values(query, 'fast/v', v)
    call check(size(v) == 0, 'no rows')
  end subroutine

  subroutine test_types()
    logical(c_bool), target :: b(2) = [.true., .false.]
    integer(int8), target :: i8(2) = [-1_int8, 7_int8]
    integer(int32), target :: i32(2) = [-100000, 7]
    real(real64), target :: deep(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2) = 0.25
    real(real64) :: total
    call h5sift_bind(query, 'b', b)
    call h5sift_bind(query, 'i8', i8)
    call h5sift_bind(query, 'i32', i32)
    call h5sift_bind(query, 'deep', deep)
    call run('a = sum(i8 + i32) where b; d = sum(deep); total = a + d')
    call h5sift_copy_values(query, 'total', total)
    call check(nint(total) == -100000, 'types')
  end subroutine

  subroutine test_mistakes()
    real(real64), target :: w(3, 2) = 1, transposed(2, 3)
    real(real64), pointer :: unset(:) => null()
    integer, pointer :: wrong(:)
    real :: single(3, 2)
    call h5sift_bind(query, 'w', unset, stat=stat)
    call refused('is not allocated')
    call h5sift_place(query, 'w', [3, 2], [1, 1], stat)
    call refused('no array is bound to w')
    call h5sift_bind(query, 'w', w, stat=stat)
    call check(stat == H5SIFT_OK, 'stat')
    call h5sift_place(query, 'w', [6], [1], stat)
    call refused('one entry for each')
    call h5sift_place(query, 'w', [3, 2], [0, 0], stat)
    call refused('counts from 1')
    call h5sift_place(query, 'w', [3_int64, 2_int64], [1_int64, 1_int64])
    call h5sift_set(query, 'colour', 'red', stat)
    call refused('colour')
    call h5sift_set_comm(query, 0, stat)
    call refused('MPI_Init')
    call run('twice = 2 * w')
    call h5sift_copy_values(query, 'twice', transposed, stat=stat)
    call refused('has the shape (3, 2), but the array has (2, 3)')
    call h5sift_copy_values(query, 'twice', single, stat=stat)
    call refused('has the type float64, but the array has float32')
    call h5sift_local_values(query, 'twice', wrong, stat)
    call refused('int32')
    call h5sift_copy_values(query, 'thrice', w, stat=stat)
    call refused('thrice')
  end subroutine

end program
