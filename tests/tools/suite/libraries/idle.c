#include "libraries.h"

void idle(void)
{
}
