#include "base/cpu.h"

bool kf_disable_avx2;
