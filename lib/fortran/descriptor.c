/* The specific procedures of h5sift_bind, which read an array's strides from its descriptor.
 *
 * The caller's code must call these directly. To pass a section such as particles%v to a procedure
 * in Fortran, gfortran 12 makes a temporary copy, or else loses the offset of the component. */
#include HS_FORTRAN_BINDING /* the Fortran compiler's own ISO_Fortran_binding.h */

#include "h5sift.h"

enum { ON_DEVICE = 1, REPLICATED = 2 };

/* This is in state.f90. `array` is NULL if the caller's is not allocated. */
void hs_fortran_bind_array(const void *query, const char *name, size_t length,
                           const h5sift_array *array, int axes, int *stat);

/* The axes are reversed, so that a contiguous Fortran array is in C order. */
static void bind_descriptor(const void *query, const CFI_cdesc_t *name, const CFI_cdesc_t *given,
                            h5sift_type type, int flags, int *stat)
{
    int64_t shape[CFI_MAX_RANK];
    int64_t strides[CFI_MAX_RANK];
    h5sift_array array = {.data = given->base_addr,
                          .type = type,
                          .memory = flags & ON_DEVICE ? H5SIFT_DEVICE : H5SIFT_HOST,
                          .axes = (unsigned char)given->rank,
                          .shape = shape,
                          .strides = strides,
                          .replicated = flags & REPLICATED};
    for (int axis = 0; array.data && axis < array.axes; axis++) {
        const CFI_dim_t *dimension = &given->dim[array.axes - 1 - axis];
        shape[axis] = dimension->extent > 0 ? dimension->extent : 0; /* u(5:1) can give -3 */
        strides[axis] = dimension->sm;
    }
    hs_fortran_bind_array(query, name->base_addr, name->elem_len, array.data ? &array : NULL,
                          array.axes, stat);
}

typedef void binder(const void *query, const CFI_cdesc_t *name, const CFI_cdesc_t *array,
                    const int *flags, int *stat);

#define DEFINE_BINDER(suffix, type)                                                      \
    H5SIFT_API binder hs_fortran_bind_##suffix;                                          \
    void hs_fortran_bind_##suffix(const void *query, const CFI_cdesc_t *name,            \
                                  const CFI_cdesc_t *array, const int *flags, int *stat) \
    {                                                                                    \
        bind_descriptor(query, name, array, type, flags ? *flags : 0, stat);             \
    }

DEFINE_BINDER(bool, H5SIFT_BOOL)
DEFINE_BINDER(int8, H5SIFT_INT8)
DEFINE_BINDER(int16, H5SIFT_INT16)
DEFINE_BINDER(int32, H5SIFT_INT32)
DEFINE_BINDER(int64, H5SIFT_INT64)
DEFINE_BINDER(float32, H5SIFT_FLOAT32)
DEFINE_BINDER(float64, H5SIFT_FLOAT64)
