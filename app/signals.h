/* Signals that ask the program to stop. They cancel the query, so that all ranks end together and
 * leave no partial file. */
#ifndef APP_SIGNALS_H
#define APP_SIGNALS_H

#include "h5sift.h"

void catch_signals(void);
/* The query that they cancel, or NULL. */
void cancel_on_signal(h5sift_query *query);
/* Keeps them waiting, and away from the threads that start meanwhile. */
void hold_signals(bool hold);

/* The first that came, or 0. */
int caught_signal(void);
/* From now on caught_signal is 0. */
void forgive_signals(void);
/* Makes it the cause of failure, in place of whatever it interrupted. */
void blame_signal(int number);

#endif
