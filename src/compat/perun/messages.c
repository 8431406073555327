#include "compat/perun/messages.h"

#define FIELDS "compat/perun/messages.def"
#include "model/describe.h"
