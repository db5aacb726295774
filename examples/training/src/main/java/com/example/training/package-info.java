/** Data-parallel training of a small model. */
@NullMarked
package com.example.training;

import org.jspecify.annotations.NullMarked;
