/* Names what is at the other end of a socket. */
#pragma once

#include "profile/waits/answers.h"

end_search find_socket_peer;
