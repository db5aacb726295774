/** Heat that spreads through a periodic box, which is cut among the ranks of a grid. */
@NullMarked
package com.example.stencil;

import org.jspecify.annotations.NullMarked;
