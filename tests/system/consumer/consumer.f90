! The same as consumer.c, through the Fortran module.
program consumer
  use h5sift
  implicit none
  double precision, target :: x(4) = [1d0, -2d0, 3.5d0, 4d0]
  double precision :: s
  type(h5sift_query) :: query
  call h5sift_create(query)
  call h5sift_bind(query, 'x', x)
  call h5sift_add_statements(query, 's = sum(x) where x > 0')
  call h5sift_run(query)
  call h5sift_copy_values(query, 's', s)
  print '(a, f4.1)', h5sift_version(), s
  call h5sift_destroy(query)
end program
