/* Copies HDF5's native types, and builds those that it lacks. */
#include "output/objects/types.h"

hid_t hs_text_type(size_t size, H5T_str_t padding, H5T_cset_t encoding)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, padding);
    H5Tset_cset(type, encoding);
    return type;
}

/* Builds IEEE binary16, for which HDF5 has no predefined type before 1.14.4. */
static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

hid_t hs_number_type(hs_type type)
{
    const hid_t native[] = {
        [HS_BOOL] = H5T_NATIVE_INT8,  [HS_I8] = H5T_NATIVE_INT8,    [HS_U8] = H5T_NATIVE_UINT8,
        [HS_I16] = H5T_NATIVE_INT16,  [HS_U16] = H5T_NATIVE_UINT16, [HS_I32] = H5T_NATIVE_INT32,
        [HS_U32] = H5T_NATIVE_UINT32, [HS_I64] = H5T_NATIVE_INT64,  [HS_U64] = H5T_NATIVE_UINT64,
        [HS_F32] = H5T_NATIVE_FLOAT,  [HS_F64] = H5T_NATIVE_DOUBLE};
    return type == HS_F16 ? half_type() : H5Tcopy(native[type]);
}
