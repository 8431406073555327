/* The structs that the processes of perun's commands send each other. */
#pragma once

#define FIELDS "compat/perun/messages.def"
#include "model/declare.h"
