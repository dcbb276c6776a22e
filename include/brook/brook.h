// The whole host API, as generated headers include it.
#ifndef FRESHET_BROOK_BROOK_H
#define FRESHET_BROOK_BROOK_H

#include "../freshet/resampled.h"
#include "../freshet/scalar.h"
#include "Device.h"
#include "Stream.h"
#include "VectorDataType.h"
#include "operators.h"

// Brook+ programs ask for streamRead, streamWrite and execDomain by this name.
#ifndef USE_OLD_API
#define USE_OLD_API
#endif

// Brook+ programs expect this. The headers above, included singly, leave the namespace closed.
#ifndef FRESHET_CLOSED_NAMESPACE
using namespace brook;
#endif

#endif
