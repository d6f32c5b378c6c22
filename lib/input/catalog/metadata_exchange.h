/* Gives every rank the metadata of every file, while each file is opened by only one rank.
 *
 * Rank 0 expands the names and reads the first file, which proposes the joining dimensions. The
 * other files are divided among the ranks. Each rank serializes what it has read, and allgathers
 * bring all of it to all ranks, which can then plan the job without further communication. */
#ifndef HS_INPUT_CATALOG_METADATA_EXCHANGE_H
#define HS_INPUT_CATALOG_METADATA_EXCHANGE_H

#include "comm/comm.h"
#include "input/catalog/state.h"

/* Collective, and fails on all ranks or none. For each file set, fills in its files and their
 * metadata, which describes the objects that the set's patterns match. */
bool hs_exchange_metadata(hs_catalog *catalog, hs_comm *comm);

#endif
