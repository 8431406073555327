#include "model/choices.h"

#define FIELDS "model/choices.def"
#include "model/describe.h"
