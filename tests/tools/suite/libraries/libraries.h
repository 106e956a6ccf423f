#pragma once

void for_both(void);
void for_server(void);
void turn(void);
void idle(void);
