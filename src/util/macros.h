/* Integer arithmetic. Each macro evaluates its arguments more than once. */
#pragma once

#ifndef MIN /* some system headers define these two */
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))
#endif
#define DIVIDE_UP(value, unit) (((value) + ((unit)-1)) / (unit))
#define ROUND_UP(value, unit) (DIVIDE_UP(value, unit) * (unit))
#define IS_POWER_OF_TWO(value) ((((value)-1) & (value)) == 0)
