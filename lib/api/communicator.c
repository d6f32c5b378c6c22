/* Giving a query its communicator. A build without MPI has only the call that needs no mpi.h. */
#include "api/prepare.h"
#include "api/state/call.h"
#include "api/steps/series.h"

static h5sift_status join(h5sift_query *query, hs_comm *joined)
{
    if (!joined)
        return hs_end_call(query, false);
    hs_unprepare(query);
    hs_drop_series(query);
    hs_comm_destroy(query->rank.comm);
    query->rank.comm = joined;
    query->has_comm = true;
    return H5SIFT_OK;
}

h5sift_status h5sift_set_comm_fortran(h5sift_query *query, int comm)
{
    return hs_begin_call(query) ? join(query, hs_comm_create_fortran(comm)) : H5SIFT_MISTAKE;
}

#ifndef HS_WITHOUT_MPI
#include "h5sift_mpi.h"

h5sift_status h5sift_set_comm(h5sift_query *query, MPI_Comm comm)
{
    return hs_begin_call(query) ? join(query, hs_comm_create(&comm)) : H5SIFT_MISTAKE;
}
#endif
