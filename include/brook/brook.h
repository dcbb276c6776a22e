// The whole host API, as every generated header includes it.
#ifndef FRESHET_BROOK_BROOK_H
#define FRESHET_BROOK_BROOK_H

// Brook programs expect these without asking for them.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "Device.h"
#include "Stream.h"
#include "VectorDataType.h"

// They expect this too. The headers above, included singly, leave the namespace closed.
using namespace brook;

#endif
