#include "hot_spin.h"

void NAME(double seconds) {
  SPIN(seconds);
}
