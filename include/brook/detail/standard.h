// Brook programs expect these without asking for them.
#ifndef FRESHET_BROOK_DETAIL_STANDARD_H
#define FRESHET_BROOK_DETAIL_STANDARD_H

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#endif
