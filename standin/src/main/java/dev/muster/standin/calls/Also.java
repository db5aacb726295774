package dev.muster.standin.calls;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Other functions that a method serves, since they have the same parameters. A name that ends in a
 * major version, as {@code cudaGraphInstantiate_11} does, holds for that runtime alone.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@interface Also {
  String[] value();
}
