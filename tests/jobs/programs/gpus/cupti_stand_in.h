// Commands that say when they ran, in microseconds of the device's clock.
#pragma once

enum Way { up, down, across, fill };

void launch(const char* name, unsigned device, unsigned long start_us, unsigned long end_us);
void transfer(enum Way way, unsigned long bytes, unsigned long start_us, unsigned long end_us);
void synchronise(void);
void trace_by_itself(void);
void drop(unsigned long records);
