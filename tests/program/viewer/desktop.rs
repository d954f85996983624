//! Plays the parts of a file manager and a window manager.

use std::path::Path;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConnectionExt, CreateWindowAux, EventMask, PropMode,
    SELECTION_NOTIFY_EVENT, SelectionNotifyEvent, WindowClass,
};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use crate::screen::{Screen, Window};

pub struct Desktop {
    server: RustConnection,
    viewer: u32,
}

impl Desktop {
    pub fn around(screen: &Screen, window: &Window) -> Self {
        Self {
            server: x11rb::connect(Some(&screen.display)).unwrap().0,
            viewer: window.id.parse().unwrap(),
        }
    }

    fn atom(&self, name: &str) -> u32 {
        self.server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom
    }

    pub fn set_minimised(&self, is_minimised: bool) {
        let state = Vec::from_iter(is_minimised.then(|| self.atom("_NET_WM_STATE_HIDDEN")));
        let change = self.server.change_property32(
            PropMode::REPLACE,
            self.viewer,
            self.atom("_NET_WM_STATE"),
            AtomEnum::ATOM,
            &state,
        );
        change.unwrap().check().unwrap();
        let mapping = if is_minimised {
            self.server.unmap_window(self.viewer)
        } else {
            self.server.map_window(self.viewer)
        };
        mapping.unwrap().check().unwrap();
    }

    /// Drops a file by the XDND protocol, version 5.
    pub fn drop_file(&self, path: &Path) {
        let (server, list) = (&self.server, self.atom("text/uri-list"));
        let (source, root) = (server.generate_id().unwrap(), server.setup().roots[0].root);
        server
            .create_window(
                0,
                source,
                root,
                0,
                0,
                1,
                1,
                0,
                WindowClass::INPUT_ONLY,
                0,
                &CreateWindowAux::new(),
            )
            .unwrap();
        server.set_selection_owner(source, self.atom("XdndSelection"), CURRENT_TIME).unwrap();
        let send = |name, words: [u32; 5]| {
            let message = ClientMessageEvent::new(32, self.viewer, self.atom(name), words);
            server
                .send_event(false, self.viewer, EventMask::NO_EVENT, message)
                .unwrap()
                .check()
                .unwrap();
        };
        send("XdndEnter", [source, 5 << 24, list, NONE, NONE]);
        send("XdndPosition", [source, 0, 0, CURRENT_TIME, self.atom("XdndActionCopy")]);

        let request = loop {
            if let Event::SelectionRequest(request) = server.wait_for_event().unwrap() {
                break request;
            }
        };
        let uri = format!("file://{}\r\n", path.display()).replace(' ', "%20");
        server
            .change_property8(
                PropMode::REPLACE,
                request.requestor,
                request.property,
                list,
                uri.as_bytes(),
            )
            .unwrap();
        let reply = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time: request.time,
            requestor: request.requestor,
            selection: request.selection,
            target: list,
            property: request.property,
        };
        server.send_event(false, request.requestor, EventMask::NO_EVENT, reply).unwrap();
        send("XdndDrop", [source, 0, CURRENT_TIME, 0, 0]);
        while !matches!(server.wait_for_event().unwrap(), Event::ClientMessage(message) if message.type_ == self.atom("XdndFinished"))
        {
        }
    }
}
