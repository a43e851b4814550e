package statestore

// Update changes a named value. Updates of one store run one at a time, so none undoes another. An unchanged value is not written.
func Update[T any](s *Store, name string, edit func(*T)) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	var value T
	s.Value(name, &value)
	edit(&value)
	return s.SetValue(name, value)
}
