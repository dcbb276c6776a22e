// Programs written on Windows spell the name so.
#include "Stream.h"
