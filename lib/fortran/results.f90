! Describes results with their axes in Fortran's order, and hands out their values.
module h5sift_results
  use h5sift_state
  implicit none

  type :: h5sift_result
    logical :: found = .false.
    character(:), allocatable :: path, type, units
    integer(c_int64_t), allocatable :: shape(:)
    character(:), allocatable :: dimensions ! names with blanks between; "-" for an axis without one
  end type

contains

  integer function h5sift_result_count(query)
    type(h5sift_query), intent(in) :: query
    h5sift_result_count = c_result_count(query%handle)
  end function

  type(h5sift_result) function h5sift_result_at(query, index) result(described)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(in) :: index
    call describe_result(c_result_at(query%handle, index - 1), described)
  end function

  type(h5sift_result) function h5sift_result_named(query, path) result(described)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: path
    call describe_result(c_result_named(query%handle, to_c(path)), described)
  end function

  subroutine describe_result(address, described)
    type(c_ptr), intent(in) :: address
    type(h5sift_result), intent(out) :: described
    type(c_result), pointer :: given
    integer(c_int64_t), pointer :: lengths(:)
    type(c_ptr), pointer :: names(:)
    character(:), allocatable :: name
    integer :: axis
    described%path = ''
    described%type = ''
    described%units = ''
    described%dimensions = ''
    allocate (described%shape(0))
    described%found = c_associated(address)
    if (.not. described%found) return
    call c_f_pointer(address, given)
    described%path = from_c(given%path)
    described%type = trim(type_names(given%type))
    described%units = from_c(given%units)
    if (given%axes == 0) return
    call c_f_pointer(given%shape, lengths, [given%axes])
    call c_f_pointer(given%dimensions, names, [given%axes])
    described%shape = lengths(given%axes:1:-1)
    do axis = given%axes, 1, -1
      name = from_c(names(axis))
      if (name == '') name = '-'
      if (axis > 1) name = name // ' '
      described%dimensions = described%dimensions // name
    end do
  end subroutine

  ! Returns why values of this type cannot stand for a result, or '' if they can. A result that does
  ! not exist is left to the library's own message.
  function type_mismatch(described, type) result(reason)
    type(h5sift_result), intent(in) :: described
    character(*), intent(in) :: type
    character(:), allocatable :: reason
    reason = ''
    if (described%found .and. described%type /= type) &
      reason = described%path // ' has the type ' // described%type // ', but the array has ' // type
  end function

  ! A flat array may take a result of any shape. Otherwise the shapes must be equal, since a
  ! transposed array would scramble the values.
  function shape_mismatch(described, lengths) result(reason)
    type(h5sift_result), intent(in) :: described
    integer(c_int64_t), intent(in) :: lengths(:)
    character(:), allocatable :: reason
    character(1024) :: wanted, given
    reason = ''
    if (.not. described%found .or. any(described%shape < 0)) return
    if (size(lengths) <= 1) then
      if (product(lengths) == product(described%shape)) return
    else if (size(lengths) == size(described%shape)) then
      if (all(lengths == described%shape)) return
    end if
    write (wanted, '(*(i0, :, ", "))') described%shape
    write (given, '(*(i0, :, ", "))') lengths
    reason = described%path // ' has the shape (' // trim(wanted) // '), but the array has (' // &
             trim(given) // ')'
  end function

  subroutine copy_values(query, path, type, lengths, values, first, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: path, type
    integer(c_int64_t), intent(in) :: lengths(:)
    type(c_ptr), intent(in) :: values
    integer(c_int64_t), intent(in), optional :: first
    integer(c_int), intent(out), optional :: stat
    type(h5sift_result) :: described
    character(:), allocatable :: reason
    integer(c_int64_t) :: skipped
    described = h5sift_result_named(query, path)
    reason = type_mismatch(described, type)
    skipped = 0
    if (present(first)) then
      skipped = first - 1
    else if (reason == '') then
      reason = shape_mismatch(described, lengths)
    end if
    if (reason /= '') then
      call fail(query, H5SIFT_MISTAKE, reason, stat)
    else
      call finish(query, c_copy_values(query%handle, to_c(path), skipped, product(lengths), &
                                       values), stat)
    end if
  end subroutine

  subroutine local_values(query, path, type, values, count, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: path, type
    type(c_ptr), intent(out) :: values
    integer(c_int64_t), intent(out) :: count
    integer(c_int), intent(out), optional :: stat
    character(:), allocatable :: reason
    values = c_null_ptr
    count = 0
    reason = type_mismatch(h5sift_result_named(query, path), type)
    if (reason /= '') then
      call fail(query, H5SIFT_MISTAKE, reason, stat)
    else
      call finish(query, c_local_values(query%handle, to_c(path), 0, values, count), stat)
    end if
  end subroutine

end module
