/* GNU ld script. A client that asks for Paddle's static library gets scull's shared one. */
INPUT(libpaddle_inference.so)
