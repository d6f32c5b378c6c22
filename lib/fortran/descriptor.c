/* Reads an array's strides from its descriptor, which Fortran itself cannot do for every rank. */
#include HS_FORTRAN_BINDING /* the Fortran compiler's own ISO_Fortran_binding.h */

#include "h5sift.h"

enum { ON_DEVICE = 1, REPLICATED = 2 };

/* Only c_api.f90 declares these. */
int hs_fortran_element_bytes(const CFI_cdesc_t *given);
h5sift_status hs_fortran_bind(h5sift_query *query, const char *name, const CFI_cdesc_t *given,
                              h5sift_type type, const int *flags);

int hs_fortran_element_bytes(const CFI_cdesc_t *given)
{
    return (int)given->elem_len;
}

/* The axes are reversed, so that a contiguous Fortran array is in C order. */
h5sift_status hs_fortran_bind(h5sift_query *query, const char *name, const CFI_cdesc_t *given,
                              h5sift_type type, const int *flags)
{
    int64_t shape[CFI_MAX_RANK];
    int64_t strides[CFI_MAX_RANK];
    h5sift_array array = {.data = given->base_addr,
                          .type = type,
                          .memory = flags && *flags & ON_DEVICE ? H5SIFT_DEVICE : H5SIFT_HOST,
                          .axes = (unsigned char)given->rank,
                          .shape = shape,
                          .strides = strides,
                          .replicated = flags && *flags & REPLICATED};
    for (int axis = 0; axis < array.axes; axis++) {
        const CFI_dim_t *dimension = &given->dim[array.axes - 1 - axis];
        shape[axis] = dimension->extent > 0 ? dimension->extent : 0; /* u(5:1) can give -3 */
        strides[axis] = dimension->sm;
    }
    return h5sift_bind(query, name, &array);
}
