/** A Spark application whose tasks talk through Muster. */
@NullMarked
package com.example.spark;

import org.jspecify.annotations.NullMarked;
