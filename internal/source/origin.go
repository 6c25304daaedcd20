package source

// Origin names the table that another is a copy of. Its JSON is stored, and holds no password.
type Origin struct {
	// Name is the address as it was given, for messages.
	Name string `json:"name"`
	// Address is the same for every user, set of options and working directory.
	Address string `json:"address,omitempty"`
	// Server is the table's name together with the server's own identity, and so does not depend on the host name
	// used.
	Server string `json:"server,omitempty"`
	// Reversals counts how often the direction between the two tables was reversed.
	Reversals int `json:"turn,omitempty"`
	// IsUnknown is set for a copy whose original was not recorded.
	IsUnknown bool `json:"unknown,omitempty"`
}

// Is reports whether two origins name one table. An origin without an Address is known only by its Name.
func (o Origin) Is(other Origin) bool {
	if o.Address == "" || other.Address == "" {
		return o.Name != "" && o.Name == other.Name
	}
	return o.Address == other.Address || o.Server != "" && o.Server == other.Server
}
