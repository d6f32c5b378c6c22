! h5sift's interface for Fortran, which docs/fortran.md describes.
module h5sift
  use h5sift_calls
  use h5sift_results
  use h5sift_bool
  use h5sift_int8
  use h5sift_int16
  use h5sift_int32
  use h5sift_int64
  use h5sift_float32
  use h5sift_float64
  implicit none
  private

  public :: h5sift_query, h5sift_result
  public :: H5SIFT_OK, H5SIFT_FAILED, H5SIFT_MISTAKE, H5SIFT_DEVICE, H5SIFT_REPLICATED
  public :: h5sift_version, h5sift_create, h5sift_destroy, h5sift_message
  public :: h5sift_set, h5sift_set_comm, h5sift_set_stream
  public :: h5sift_add_input, h5sift_add_statements, h5sift_add_job, h5sift_clear_statements
  public :: h5sift_bind, h5sift_bind_pointer, h5sift_place, h5sift_describe
  public :: h5sift_prepare, h5sift_run, h5sift_record, h5sift_write, h5sift_cancel
  public :: h5sift_warning_count, h5sift_warning_at
  public :: h5sift_result_count, h5sift_result_at, h5sift_result_named
  public :: h5sift_copy_values, h5sift_local_values
end module
