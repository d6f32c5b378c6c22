! h5sift inside a Fortran simulation. Heat spreads over a plate that is divided into 2 x 2 blocks
! with ghost cells, and the statistics of each step go into one time series.
!
!     mpirun -n 4 h5sift-stencil        writes stencil.h5
program stencil
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use h5sift
  implicit none

  integer, parameter :: plate(2) = [37, 23], steps = 10
  real(real64), allocatable, target :: u(:, :)
  real(real64) :: peak
  type(MPI_Comm) :: grid
  type(h5sift_query) :: query
  integer :: provided, ranks, rank, coords(2), start(2), n(2), i, j, step

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks /= 4) error stop 'run this on four ranks'
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 2], [.false., .false.], .false., grid)
  call MPI_Comm_rank(grid, rank)
  call MPI_Cart_coords(grid, rank, 2, coords)
  start = coords * plate / 2 + 1
  n = (coords + 1) * plate / 2 + 1 - start

  allocate (u(0:n(1) + 1, 0:n(2) + 1), source=0.0_real64)
  do concurrent (i = 1:n(1), j = 1:n(2))
    u(i, j) = mod((start(1) + i - 1) * (start(2) + j + 1), 17)
  end do

  call h5sift_create(query)
  call h5sift_set_comm(query, grid%mpi_val)
  call h5sift_set(query, 'overwrite', 'true')
  call h5sift_bind(query, 'u', u(1:n(1), 1:n(2))) ! without the ghost cells, and without a copy
  call h5sift_place(query, 'u', plate, start)
  call h5sift_describe(query, 'u', 'dimensions', 'x y')
  call h5sift_describe(query, 'u', 'units', 'K')
  call h5sift_add_statements(query, 'peak = max(u); profile = mean(u) over y')
  call h5sift_add_statements(query, 'spread = histogram u bins 8 from 0 to 16')
  call h5sift_add_statements(query, 'hot = select u, index() where u > 10')

  do step = 1, steps
    call exchange_ghosts()
    u(1:n(1), 1:n(2)) = (4 * u(1:n(1), 1:n(2)) + u(0:n(1) - 1, 1:n(2)) + u(2:n(1) + 1, 1:n(2)) &
                         + u(1:n(1), 0:n(2) - 1) + u(1:n(1), 2:n(2) + 1)) / 8
    call h5sift_run(query)
    call h5sift_record(query, 0.5_real64 * step)
    call h5sift_copy_values(query, 'peak', peak)
    if (rank == 0) print '("step ", i2, ": peak ", f9.6)', step, peak
  end do

  call h5sift_write(query, 'stencil.h5')
  call h5sift_destroy(query)
  call MPI_Finalize()

contains

  ! The ghost cells at the plate's edge have no neighbour, and stay cold.
  subroutine exchange_ghosts()
    integer :: below, above
    call MPI_Cart_shift(grid, 0, 1, below, above)
    call shift(u(1, :), below, u(n(1) + 1, :), above)
    call shift(u(n(1), :), above, u(0, :), below)
    call MPI_Cart_shift(grid, 1, 1, below, above)
    call shift(u(:, 1), below, u(:, n(2) + 1), above)
    call shift(u(:, n(2)), above, u(:, 0), below)
  end subroutine

  subroutine shift(edge, to, ghosts, from)
    real(real64), contiguous, intent(in) :: edge(:)
    real(real64), contiguous, intent(inout) :: ghosts(:)
    integer, intent(in) :: to, from
    call MPI_Sendrecv(edge, size(edge), MPI_DOUBLE_PRECISION, to, 0, ghosts, size(ghosts), &
                      MPI_DOUBLE_PRECISION, from, 0, grid, MPI_STATUS_IGNORE)
  end subroutine

end program
