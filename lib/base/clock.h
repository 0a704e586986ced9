/* Deadlines, in milliseconds of the monotonic clock. */
#pragma once

long clock_now(void);

/* The time left, for poll: 0 once the deadline has passed. */
int clock_until(long deadline);
