/* Text from recordings and binaries, made safe for a terminal. */
#pragma once

/* Returns a new copy in valid UTF-8 that can neither break a line nor steer a terminal. */
char *printable(const char *text);

/*
 * Likewise for a message, which can end in a list: the line breaks that two spaces follow stay. Its
 * items are printable already.
 */
char *printable_message(const char *message);

/*
 * For text that a program will read: a new copy with a question mark for each control character.
 * All other bytes stay, so a name in any encoding still finds its file.
 */
char *without_controls(const char *text);
