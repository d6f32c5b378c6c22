/* Undefines the parameters of the templates in this folder, so that they can be set anew. */
#undef KEY
#undef BITS
#undef TAG
#undef SUFFIX
#undef IS_FLOAT
#undef STORED
#undef LEAST
#undef MOST
