/** NCCL's network plugins, at versions 4 to 12 of their interface. */
@NullMarked
package dev.muster.cuda.plugin;

import org.jspecify.annotations.NullMarked;
