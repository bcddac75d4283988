// The code of other kernels that this one calls. That of the CRF comes as a table of functions.

#include "short.h"

#include "../hashing/keys.c"
#include "../hashing/polynomial.c"
#include "../hashing/table.c"
#include "../paths/spans.c"
#include "../text/values.c"
