cmake_minimum_required(VERSION 3.20)
project(collatz C)
add_compile_options(-O2)

add_library(chain STATIC chain.c)
add_executable(collatz main.c)
target_link_libraries(collatz PRIVATE chain)

find_package(trace2prof REQUIRED)
trace2prof_optimize(collatz ARGS training.txt DEPENDS training.txt)
