#include "backend/device.h"
