//! The enums that built-in events take.

macro_rules! recorded_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $number:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum $name {
            $($(#[$variant_doc])* $variant = $number,)*
        }

        impl $name {
            #[doc(hidden)]
            pub const HINT: &str = concat!("enum", $("\t", $number, "\t", $text),*);
        }
    };
}

recorded_enum! {
    /// How an activation ends.
    Exit {
        /// The entry function returns.
        Return = 0 "return",
        /// The thread reschedules, and will start again at its entry function.
        Reschedule = 1 "reschedule",
        /// The thread finishes for good.
        Finish = 2 "finish",
    }
}

recorded_enum! {
    /// How a signal changes a sync event.
    Update {
        /// The event takes the value.
        Set = 0 "set",
        /// The value is added to the event.
        Add = 1 "add",
    }
}

recorded_enum! {
    /// What a post asks of its queue.
    Opcode {
        /// Write to remote memory.
        Write = 0 "write",
        /// Read from remote memory.
        Read = 1 "read",
        /// Send a message.
        Send = 2 "send",
        /// Offer a buffer for a message.
        Receive = 3 "receive",
        /// Set or add to a remote sync event.
        Signal = 4 "signal",
    }
}

recorded_enum! {
    /// What a declared handle stands for.
    Object {
        /// A counter that threads signal and wait on.
        SyncEvent = 0 "sync_event",
        /// A queue that takes posts.
        Queue = 1 "queue",
        /// The queue where the completions of the posts with the same key arrive.
        CompletionQueue = 2 "completion_queue",
        /// A producer or consumer of a channel.
        Channel = 3 "channel",
        /// The handle by which a thread is notified.
        Thread = 4 "thread",
    }
}
