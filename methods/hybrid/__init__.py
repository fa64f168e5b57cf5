"""Methods that combine prompting with disambiguation."""
