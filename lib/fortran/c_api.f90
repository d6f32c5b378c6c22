! The declarations of h5sift.h that the module uses, and the conversion of strings.
module h5sift_c_api
  use, intrinsic :: iso_c_binding
  implicit none

  ! By the values of h5sift_type.
  character(*), parameter :: type_names(0:12) = [character(7) :: 'bool', 'int8', 'uint8', 'int16', &
    'uint16', 'int32', 'uint32', 'int64', 'uint64', 'float16', 'float32', 'float64', 'string']

  ! The first members of h5sift_result, which only ever grows at its end.
  type, bind(c) :: c_result
    type(c_ptr) :: path, name, statement
    integer(c_int) :: role, type, element_size, axes
    type(c_ptr) :: shape, dimensions, units
  end type

  abstract interface
    integer(c_int) function plain_call(query) bind(c)
      import
      type(c_ptr), value :: query
    end function

    integer(c_int) function text_call(query, text) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: text(*)
    end function

    type(c_ptr) function item_call(query, index) bind(c)
      import
      type(c_ptr), value :: query
      integer(c_int), value :: index
    end function
  end interface

  procedure(plain_call), bind(c, name='h5sift_clear_statements') :: c_clear_statements
  procedure(plain_call), bind(c, name='h5sift_prepare') :: c_prepare
  procedure(plain_call), bind(c, name='h5sift_run') :: c_run
  procedure(plain_call), bind(c, name='h5sift_warning_count') :: c_warning_count
  procedure(plain_call), bind(c, name='h5sift_result_count') :: c_result_count
  procedure(text_call), bind(c, name='h5sift_add_input') :: c_add_input
  procedure(text_call), bind(c, name='h5sift_add_statements') :: c_add_statements
  procedure(text_call), bind(c, name='h5sift_write') :: c_write
  procedure(item_call), bind(c, name='h5sift_warning_at') :: c_warning_at
  procedure(item_call), bind(c, name='h5sift_result_at') :: c_result_at

  interface
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function

    type(c_ptr) function c_version() bind(c, name='h5sift_version')
      import
    end function

    type(c_ptr) function c_create() bind(c, name='h5sift_create')
      import
    end function

    subroutine c_destroy(query) bind(c, name='h5sift_destroy')
      import
      type(c_ptr), value :: query
    end subroutine

    subroutine c_cancel(query) bind(c, name='h5sift_cancel')
      import
      type(c_ptr), value :: query
    end subroutine

    type(c_ptr) function c_message(query) bind(c, name='h5sift_message')
      import
      type(c_ptr), value :: query
    end function

    integer(c_int) function c_set(query, option, value) bind(c, name='h5sift_set')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: option(*), value(*)
    end function

    integer(c_int) function c_set_comm(query, comm) bind(c, name='h5sift_set_comm_fortran')
      import
      type(c_ptr), value :: query
      integer(c_int), value :: comm
    end function

    integer(c_int) function c_set_stream(query, stream) bind(c, name='h5sift_set_stream')
      import
      type(c_ptr), value :: query, stream
    end function

    integer(c_int) function c_add_job(query, name, contents, bytes) bind(c, name='h5sift_add_job')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: name(*), contents(*)
      integer(c_size_t), value :: bytes
    end function

    ! These two are in descriptor.c.
    integer(c_int) function c_element_bytes(array) bind(c, name='hs_fortran_element_bytes')
      import
      type(*), target, intent(in) :: array(..)
    end function

    integer(c_int) function c_bind(query, name, array, type, flags) bind(c, name='hs_fortran_bind')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: name(*)
      type(*), target, intent(in) :: array(..)
      integer(c_int), value :: type
      integer(c_int), intent(in), optional :: flags
    end function

    integer(c_int) function c_place(query, name, global_shape, start) bind(c, name='h5sift_place')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(in) :: global_shape(*), start(*)
    end function

    integer(c_int) function c_describe(query, name, key, value) bind(c, name='h5sift_describe')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: name(*), key(*), value(*)
    end function

    integer(c_int) function c_record(query, time) bind(c, name='h5sift_record')
      import
      type(c_ptr), value :: query
      real(c_double), value :: time
    end function

    type(c_ptr) function c_result_named(query, path) bind(c, name='h5sift_result_named')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_local_values(query, path, memory, values, count) &
        bind(c, name='h5sift_local_values')
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: memory
      type(c_ptr), intent(inout) :: values
      integer(c_int64_t), intent(inout) :: count
    end function

    integer(c_int) function c_copy_values(query, path, first, count, values) &
        bind(c, name='h5sift_copy_values')
      import
      type(c_ptr), value :: query, values
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), value :: first, count
    end function
  end interface

contains

  ! Drops trailing blanks, as OPEN does with the name of a file.
  pure function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: to_c
    to_c = trim(text) // c_null_char
  end function

  ! NULL becomes the empty string.
  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [c_strlen(address)])
    text = repeat(' ', size(letters))
    text = transfer(letters, text)
  end function

end module
