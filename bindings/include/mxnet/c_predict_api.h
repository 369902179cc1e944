/* The name under which programs written for MXNet include the C API. */
#include "../ndweave/c_api.h"
