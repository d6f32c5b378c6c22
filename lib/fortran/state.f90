! What the module keeps for a query, and how its subroutines report an error.
module h5sift_state
  use h5sift_c_api
  implicit none

  integer(c_int), parameter :: H5SIFT_OK = 0, H5SIFT_FAILED = 1, H5SIFT_MISTAKE = 2
  integer(c_int), parameter :: H5SIFT_DEVICE = 1, H5SIFT_REPLICATED = 2 ! as in descriptor.c

  character(*), parameter :: no_query = 'the query was not created, or has been destroyed'

  type, bind(c) :: h5sift_query
    type(c_ptr) :: handle = c_null_ptr ! the C query, for calls from C
    type(c_ptr) :: state = c_null_ptr  ! a query_state
  end type

  type :: bound_array
    character(:), allocatable :: name
    integer :: axes
  end type

  type :: query_state
    character(:), allocatable :: message
    type(bound_array), allocatable :: arrays(:)
  end type

contains

  ! Ends a call with an error. As with ALLOCATE, the program stops unless the caller gave `stat`.
  subroutine fail(query, status, message, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: message
    integer(c_int), intent(out), optional :: stat
    type(query_state), pointer :: state
    character(:), allocatable :: last_words
    last_words = 'h5sift: ' // no_query
    if (c_associated(query%state)) then
      call c_f_pointer(query%state, state)
      state%message = message
      last_words = 'h5sift: ' // message
    end if
    if (.not. present(stat)) error stop last_words
    stat = status
  end subroutine

  ! Ends a call with the status that the library gave.
  subroutine finish(query, status, stat)
    type(h5sift_query), intent(in) :: query
    integer(c_int), intent(in) :: status
    integer(c_int), intent(out), optional :: stat
    if (status /= H5SIFT_OK) then
      call fail(query, status, from_c(c_message(query%handle)), stat)
    else if (present(stat)) then
      stat = H5SIFT_OK
    end if
  end subroutine

  ! Returns the entry of the array that is bound to a name, or a null pointer.
  function array_named(query, name) result(array)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name
    type(bound_array), pointer :: array
    type(query_state), pointer :: state
    integer :: k
    array => null()
    if (.not. c_associated(query%state)) return
    call c_f_pointer(query%state, state)
    do k = 1, size(state%arrays)
      if (state%arrays(k)%name == name) array => state%arrays(k)
    end do
  end function

  ! The size of an element as the array's descriptor has it, whatever type was declared.
  integer function element_bytes(array)
    type(*), target, intent(in) :: array(..)
    element_bytes = c_element_bytes(array)
  end function

  subroutine bind_array(query, name, type, array, flags, stat)
    type(h5sift_query), intent(in) :: query
    character(*), intent(in) :: name, type
    type(*), target, intent(in) :: array(..)
    integer(c_int), intent(in), optional :: flags
    integer(c_int), intent(out), optional :: stat
    type(query_state), pointer :: state
    type(bound_array), pointer :: known
    type(bound_array), allocatable :: arrays(:)
    integer(c_int) :: status, code
    code = 0
    do while (type_names(code) /= type)
      code = code + 1
    end do
    status = c_bind(query%handle, to_c(name), array, code, flags)
    call finish(query, status, stat)
    if (status /= H5SIFT_OK) return
    known => array_named(query, name)
    if (.not. associated(known)) then
      call c_f_pointer(query%state, state)
      allocate (arrays(size(state%arrays) + 1))
      arrays(2:) = state%arrays
      call move_alloc(arrays, state%arrays)
      known => state%arrays(1)
      known%name = name
    end if
    known%axes = rank(array)
  end subroutine

end module
