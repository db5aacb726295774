/** NCCL's network plugins, at versions 4, 5 and 6 of their interface. */
@NullMarked
package dev.muster.cuda.plugin;

import org.jspecify.annotations.NullMarked;
