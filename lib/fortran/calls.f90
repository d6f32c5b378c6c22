! The calls that set up and run a query. docs/fortran.md describes them.
module h5sift_calls
  use h5sift_state
  implicit none

  interface h5sift_place
    module procedure place_int32, place_int64
  end interface

  interface h5sift_record
    module procedure record_float32, record_float64
  end interface

contains

  function h5sift_version() result(version)
    character(:), allocatable :: version
    version = from_c(c_version())
  end function

  subroutine h5sift_create(query, stat)
    type(h5sift_query), intent(out) :: query
    integer(c_int), intent(out), optional :: stat
    type(query_state), pointer :: state
    query%handle = c_create()
    if (.not. c_associated(query%handle)) then
      call fail(query, H5SIFT_FAILED, no_query, stat)
      return
    end if
    allocate (state)
    allocate (state%arrays(0))
    state%message = ''
    query%state = c_loc(state)
    call finish(query, H5SIFT_OK, stat)
  end subroutine

  subroutine h5sift_destroy(query)
    type(h5sift_query), intent(inout) :: query
    type(query_state), pointer :: state
    if (.not. c_associated(query%state)) return
    call c_destroy(query%handle)
    call c_f_pointer(query%state, state)
    deallocate (state)
    query = h5sift_query()
  end subroutine

  function h5sift_message(query) result(message)
    type(h5sift_query), intent(in) :: query
    character(:), allocatable :: message
    type(query_state), pointer :: state
    message = no_query
    if (.not. c_associated(query%state)) return
    call c_f_pointer(query%state, state)
    message = state%message
  end function

  subroutine h5sift_set(query, option, value, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: option, value
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_set(query%handle, to_c(option), to_c(value)), stat)
  end subroutine

  subroutine h5sift_set_comm(query, comm, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(in) :: comm
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_set_comm(query%handle, comm), stat)
  end subroutine

  subroutine h5sift_set_stream(query, stream, stat)
    type(h5sift_query), intent(in) :: query
    type(c_ptr), intent(in) :: stream
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_set_stream(query%handle, stream), stat)
  end subroutine

  subroutine h5sift_add_input(query, input, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: input
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_add_input(query%handle, to_c(input)), stat)
  end subroutine

  subroutine h5sift_add_statements(query, statements, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: statements
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_add_statements(query%handle, to_c(statements)), stat)
  end subroutine

  subroutine h5sift_add_job(query, name, contents, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name, contents
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_add_job(query%handle, to_c(name), contents, len(contents, c_size_t)), stat)
  end subroutine

  subroutine h5sift_clear_statements(query, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_clear_statements(query%handle), stat)
  end subroutine

  subroutine place_int32(query, name, global_shape, start, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: global_shape(:), start(:)
    integer(c_int), intent(out), optional :: stat
    call place_int64(query, name, int(global_shape, c_int64_t), int(start, c_int64_t), stat)
  end subroutine

  subroutine place_int64(query, name, global_shape, start, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: global_shape(:), start(:)
    integer(c_int), intent(out), optional :: stat
    type(bound_array), pointer :: array
    array => array_named(query, name)
    if (.not. associated(array)) then
      call fail(query, H5SIFT_MISTAKE, 'no array is bound to ' // trim(name), stat)
    else if (size(global_shape) /= array%axes .or. size(start) /= array%axes) then
      call fail(query, H5SIFT_MISTAKE, 'the global shape and the start of ' // trim(name) // &
                ' need one entry for each of its dimensions', stat)
    else if (any(start < 1)) then
      call fail(query, H5SIFT_MISTAKE, 'the start of ' // trim(name) // ' counts from 1', stat)
    else
      call finish(query, c_place(query%handle, to_c(name), global_shape(array%axes:1:-1), &
                                 start(array%axes:1:-1) - 1), stat)
    end if
  end subroutine

  subroutine h5sift_describe(query, name, key, value, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name, key, value
    integer(c_int), intent(out), optional :: stat
    character(:), allocatable :: text
    text = value
    if (key == 'dimensions') text = reversed_words(value)
    call finish(query, c_describe(query%handle, to_c(name), to_c(key), to_c(text)), stat)
  end subroutine

  pure function reversed_words(words) result(reversed)
    character(*), intent(in) :: words
    character(:), allocatable :: reversed
    integer :: blank, last
    reversed = ''
    last = len_trim(words)
    do while (last > 0)
      blank = index(words(:last), ' ', back=.true.)
      reversed = reversed // words(blank + 1:last) // ' '
      last = len_trim(words(:blank))
    end do
  end function

  subroutine h5sift_prepare(query, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_prepare(query%handle), stat)
  end subroutine

  subroutine h5sift_run(query, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_run(query%handle), stat)
  end subroutine

  subroutine record_float32(query, time, stat)
    type(h5sift_query), intent(in) :: query
    real(c_float), intent(in) :: time
    integer(c_int), intent(out), optional :: stat
    call record_float64(query, real(time, c_double), stat)
  end subroutine

  subroutine record_float64(query, time, stat)
    type(h5sift_query), intent(in) :: query
    real(c_double), intent(in) :: time
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_record(query%handle, time), stat)
  end subroutine

  subroutine h5sift_write(query, path, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: path
    integer(c_int), intent(out), optional :: stat
    call finish(query, c_write(query%handle, to_c(path)), stat)
  end subroutine

  subroutine h5sift_cancel(query)
    type(h5sift_query), intent(in) :: query
    call c_cancel(query%handle)
  end subroutine

  integer function h5sift_warning_count(query)
    type(h5sift_query), intent(in) :: query
    h5sift_warning_count = c_warning_count(query%handle)
  end function

  function h5sift_warning_at(query, index) result(warning)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(in) :: index
    character(:), allocatable :: warning
    warning = from_c(c_warning_at(query%handle, index - 1))
  end function

end module
