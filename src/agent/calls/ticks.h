/* The CPU's cheapest clock. Its rate is unknown, and it may differ a little between cores. */
#pragma once

#include <stdint.h>

uint64_t ticks_now(void);
