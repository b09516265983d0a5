/* Long seeded tests divide their rounds by this. The cross file raises it, since an emulator runs them. */
#pragma once

#ifndef TEST_SLOWDOWN
#define TEST_SLOWDOWN 1
#endif
