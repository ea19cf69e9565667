/* GNU ld script that links nothing. Paddle needs a library of this name, and so its clients ask for one.
   scull does not. */
