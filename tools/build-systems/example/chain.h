#pragma once

unsigned chain_length(unsigned long number);
