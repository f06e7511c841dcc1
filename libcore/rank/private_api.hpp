#pragma once

// Marks what the core library exports to the wrapper and PAPI libraries. Not for applications.
#define MPITALLY_PRIVATE_API __attribute__((visibility("default")))
