/** The start-up of a toy inference engine, with and without its bugs. */
@NullMarked
package com.example.engine;

import org.jspecify.annotations.NullMarked;
