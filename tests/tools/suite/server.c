#include "libraries/libraries.h"

int main(void)
{
	for (int i = 0; i < 70; i++) {
		for_both();
		if (i < 9)
			for_server();
	}
	return 0;
}
