/* One recursive mutex for the whole process. */
#include "hdf5/scope.h"

#include <pthread.h>

static pthread_mutex_t hdf5_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int nesting; /* of scopes; guarded by the mutex */

static void lock(void)
{
    pthread_mutex_lock(&hdf5_mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&hdf5_mutex);
}

/* A recursive mutex knows its owner by a thread ID, which the child no longer has. */
static void renew(void)
{
    hdf5_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* A fork() waits until no other thread is inside HDF5, so that the child can use it. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    (void)pthread_atfork(lock, unlock, renew);
}

hs_hdf5_scope hs_hdf5_open_scope(void)
{
    pthread_mutex_lock(&hdf5_mutex);
    hs_hdf5_scope scope = {.is_outermost = nesting++ == 0};
    H5Eget_auto2(H5E_DEFAULT, &scope.print, &scope.context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return scope;
}

void hs_hdf5_close_scope(hs_hdf5_scope scope)
{
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, scope.print, scope.context);
    nesting--;
    pthread_mutex_unlock(&hdf5_mutex);
}

void hs_hdf5_skip_exit_handler(void)
{
    pthread_mutex_lock(&hdf5_mutex);
    (void)H5dont_atexit(); /* fails harmlessly if HDF5 has started already */
    pthread_mutex_unlock(&hdf5_mutex);
}
