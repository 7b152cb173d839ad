"""One module for each family of classifiers. Importing a module registers its readers."""
